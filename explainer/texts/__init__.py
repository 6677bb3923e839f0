"""From files to labelled texts; their words; and edits to them."""
