"""The dashboard's background and live work."""
