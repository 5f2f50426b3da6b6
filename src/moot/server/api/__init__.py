"""The routes that programs call. Each is an `ApiRoute`, and so needs a token."""
