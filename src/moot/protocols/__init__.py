"""Ways to deliberate. Each is an async function from a request and a panel to a result."""
