"""The providers' SDKs, set up to make exactly one attempt. Importing these modules is slow."""
