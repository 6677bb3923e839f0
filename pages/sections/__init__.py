"""Parts that belong to one page, in a folder named after that page."""
