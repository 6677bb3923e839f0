findings_table = None
