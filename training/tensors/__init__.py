"""Games whose arrays are torch tensors, on the CPU or on a GPU."""
