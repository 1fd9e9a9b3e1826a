"""From pending nodes to launches: a graph is described by a key, the key is planned once, and the plan is run."""
