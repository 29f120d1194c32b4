"""Which pixels of a picture are the scene, and what their numbers mean."""
