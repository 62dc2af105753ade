"""PyTorch's own operator suite, OpInfo, as a test of the device and of exported archives."""
