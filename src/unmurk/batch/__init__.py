"""Many files at once: finding them, naming and recording their results, and the workers."""
