"""From pending nodes to commands: a graph is described by a key, the key is planned once, and the plan is run.

Planning goes from `dataflow` through `planner` and `steps` to `assembly`.
"""
