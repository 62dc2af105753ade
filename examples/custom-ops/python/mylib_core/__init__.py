"""The compiled extension. It is a package apart, so that the command needs no PyTorch."""
