"""Keeping secrets out of prompts, output and the ledger."""

from moot.inputs.secrets.masking import is_private_key, mask

__all__ = ["is_private_key", "mask"]
