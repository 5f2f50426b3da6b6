"""The typed data that every layer shares: one base record, and one result type a protocol."""
