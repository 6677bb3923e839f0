"""What one browser tab is looking at, and what it may change."""
