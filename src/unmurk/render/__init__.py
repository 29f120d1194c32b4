"""The compiled loops that read and write pixels."""
