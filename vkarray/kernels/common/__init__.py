"""What all kernels are made of: elements, accesses to memory, subgroups, tiles and launches."""
