"""The types of settings' values, with their checks. No message quotes a secret."""

import ipaddress
import re
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, SecretStr

_PATH = r"^[^.]+(\.[^.]+)*$"


def _addresses(value: str) -> str:
    parts = [part.strip() for part in value.split(",")]
    matches = [re.fullmatch(r"(?:[\w.-]+|\[[\da-fA-F:]+]):(\d{1,5})", part) for part in parts]
    if not all(match and 0 < int(match[1]) < 65536 for match in matches):
        raise ValueError("must be host:port, or several with commas between")
    return ",".join(parts)


def _redis_url(value: SecretStr) -> SecretStr:
    """Refuse a URL that the client would fail on, or in which it would take part of the password for the address."""
    url = value.get_secret_value()
    advice = "must be redis://host:port/0, rediss://host:port/0 or off; percent-encode a password's / ? # [ and ]"
    if not re.fullmatch(r"off|rediss?://([^/?#]*@)?([\w.-]+|\[[\da-fA-F:]+])(:\d{1,5})?(/\d*)?(\?(\w+=.*)?)?", url):
        raise ValueError(advice)
    try:
        parts = urlsplit(url)
        _ = parts.port
        if parts.query:
            from redis.asyncio import ConnectionPool

            ConnectionPool.from_url(url).make_connection()  # tries the options, and opens no socket
    except (ValueError, TypeError):  # their messages quote the URL
        raise ValueError(f"{advice}, and give only options that redis-py knows") from None
    return value


def _paths(value: str) -> str:
    paths = [path.strip() for path in value.split(",")]
    if not all(re.fullmatch(_PATH, path) for path in paths):
        raise ValueError("must be dotted paths, with commas between")
    return ",".join(dict.fromkeys(paths))


def _codes(value: str) -> str:
    codes = sorted({code.strip().lower() for code in value.split(",")})
    if value and not all(re.fullmatch("[a-z]{2}", code) for code in codes):
        raise ValueError("must be ISO 639-1 codes, with commas between")
    return ",".join(codes)


def split_commas(setting: SecretStr | str | None) -> list[str]:
    text = setting.get_secret_value() if isinstance(setting, SecretStr) else setting or ""
    return [part.strip() for part in text.split(",") if part.strip()]


def _named_keys(value: SecretStr) -> SecretStr:
    pairs = [re.fullmatch(r"[^:]{1,256}:([!-~]+)", pair) for pair in split_commas(value)]
    if len({pair[1] for pair in pairs if pair}) < len(pairs):
        raise ValueError("must be name:key pairs with commas between, each with a key of its own in ASCII")
    return value


def _networks(value: str) -> str:
    return ",".join(str(ipaddress.ip_network(network, strict=False)) for network in split_commas(value))


def _web_address(value: SecretStr) -> SecretStr:
    """Check an address that may hold a token, so that no error quotes it."""
    if not re.fullmatch(
        r"https?://([^/?#\s]*@)?([\w.-]+|\[[\da-fA-F:]+])(:\d{1,5})?([/?]\S*)?", value.get_secret_value()
    ):
        raise ValueError("must be an http:// or https:// address")
    return value


def _signing_secret(value: SecretStr) -> SecretStr:
    if not re.fullmatch(r"(whsec_)?([A-Za-z\d+/]{4})+([A-Za-z\d+/]{2,3}={0,2})?", value.get_secret_value().strip()):
        raise ValueError('must be base64, as from `echo "whsec_$(openssl rand -base64 32)"`')
    return SecretStr(value.get_secret_value().strip())


NamedKeys = Annotated[SecretStr, AfterValidator(_named_keys)]
Networks = Annotated[str, AfterValidator(_networks)]
Pairs = Annotated[str, Field(pattern=r"^([A-Za-z]+=[^,]+(,[A-Za-z]+=[^,]+)*)?$")]
RedisUrl = Annotated[SecretStr, AfterValidator(_redis_url)]
SecretAddress = Annotated[SecretStr, AfterValidator(_web_address)]
SigningSecret = Annotated[SecretStr, AfterValidator(_signing_secret)]
Codes = Annotated[str, AfterValidator(_codes)]
Addresses = Annotated[str, AfterValidator(_addresses)]
Topic = Annotated[str, Field(pattern=r"^[a-zA-Z0-9._-]{0,249}$")]
FieldPath = Annotated[str, Field(pattern=_PATH)]
FieldPaths = Annotated[str, AfterValidator(_paths)]
Mechanism = Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER", "AWS_MSK_IAM"]
WebAddress = Annotated[str, Field(pattern=r"^https?://[^@\s]+$")]
Precision = Literal["auto", "int8", "bf16", "fp32"]
Pivot = Literal["fr", "de", "ru", "hi"]
