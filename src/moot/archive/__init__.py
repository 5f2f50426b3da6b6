"""The ledger as plain files: a folder for each record, and every event in order."""
