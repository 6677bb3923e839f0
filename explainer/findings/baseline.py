beside_baseline = None
