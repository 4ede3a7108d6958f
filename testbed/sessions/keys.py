"""Keys that follow from a study's secret."""

import hashlib
import hmac


def derived_key(secret: str, purpose: str) -> str:
    """A key for one purpose, such as the links of previews, that does not give the secret away."""
    return hmac.new(secret.encode(), purpose.encode(), hashlib.sha256).hexdigest()[:32]
