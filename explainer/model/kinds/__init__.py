"""The kinds of model other than a plain classifier. Each fulfils `LoadedModel`, or unwraps to one that does."""
