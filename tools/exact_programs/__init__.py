"""Random programs of pointwise arithmetic, whose results must be PyTorch's bit for bit."""
