"""Training the fast models, `natural` and `vivid`."""
