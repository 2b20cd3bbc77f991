"""Why object storage failed, in words of our own. Those of servers and libraries may quote a secret."""

import socket

_KEYS = "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE"
_ENDPOINT = "Check the network, and AWS_ENDPOINT_URL for storage other than Amazon's."
_CAUSES = {
    ("NoSuchBucket", "InvalidBucketName"): "there is no such bucket. Check its name, or make it first.",
    ("NoSuchKey", "404", "FileNotFoundError"): "there is no such file. Check the address.",
    ("NoCredentialsError", "PartialCredentialsError"): (
        "{host} has no credentials. " + _KEYS + ", for the client and for each of Dask's workers. To use "
        "the role of an EC2 machine, set AWS_EC2_METADATA_DISABLED=false."
    ),
    ("InvalidAccessKeyId", "SignatureDoesNotMatch", "InvalidToken", "ExpiredToken"): (
        "the storage does not accept the credentials of {host} ({code}). " + _KEYS + " anew."
    ),
    ("AccessDenied", "403", "PermissionError"): (
        "access is denied to {host}. Its credentials must be right, and must let it list and read the "
        "labels, and list, read, write and delete in the output folder."
    ),
    ("ProfileNotFound",): "{host} has no such profile. Check AWS_PROFILE.",
    ("PermanentRedirect", "AuthorizationHeaderMalformed", "301"): (
        "the bucket lies in another region. Set AWS_DEFAULT_REGION."
    ),
    ("ConnectionError", "HTTPClientError", "ClientConnectionError", "TimeoutError"): (
        "{host} cannot reach the storage. " + _ENDPOINT
    ),
}
_OTHER = "the request from {host} failed ({code}). Check the storage, and the variables that start with AWS_."


def explanation(error: BaseException) -> str:
    """Give the cause and the fix. s3fs raises a server's refusal as the cause of an `OSError`."""
    answer = getattr(error.__cause__, "response", None) or {}
    stated = [code for code in [str(answer.get("Error", {}).get("Code", ""))] if code.isalnum()]
    codes = [*stated, *(own.__name__ for own in type(error).__mro__)]
    cause = next((text for code in codes for known, text in _CAUSES.items() if code in known), _OTHER)
    return cause.format(host=f"the machine {socket.gethostname()!r}", code=codes[0])
