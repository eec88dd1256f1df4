from evertag.encoder.companion import Companion  # noqa
