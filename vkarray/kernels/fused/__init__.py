"""Maps and reductions, generated from a graph: a program is tiled, becomes a key, and the key becomes SPIR-V."""
