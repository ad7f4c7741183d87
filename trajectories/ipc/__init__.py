"""A caller's side of the worker's socket."""
