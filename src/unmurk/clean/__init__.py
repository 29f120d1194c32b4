"""Taking noise and particles out of a picture, before its correction amplifies them."""
