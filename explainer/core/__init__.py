"""What every part needs: errors, settings, seeds, progress, intervals, classes, identities and workers."""
