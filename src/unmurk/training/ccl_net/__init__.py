"""Training CCL-Net, and importing its authors' weights."""
