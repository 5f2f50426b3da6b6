"""The council: one path from a request to a recorded result, whichever front end it came by."""
