"""The parts of a live run: the feed, the pilot's controls and page, and the destinations."""
