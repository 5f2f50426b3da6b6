"""Pure functions from data to inline SVG.

A chart has no script and no `style` attribute, so a strict content security policy allows it. Its
ink is `currentColor`, so it follows the page into light or dark.
"""
