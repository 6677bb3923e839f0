"""What surrounds every page: the server, the sidebar, the heading and the style."""
