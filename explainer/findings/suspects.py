def suspected(results, found, fit):
    return found
