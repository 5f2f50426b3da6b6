"""Work that outlives its caller. The ledger says what is to be done, and DBOS runs it."""
