"""The methods, one per file. Each turns a `Problem` into an `Inference`."""
