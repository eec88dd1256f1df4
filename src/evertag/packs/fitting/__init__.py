"""How a pack's scorer is fitted, corrected and calibrated."""
