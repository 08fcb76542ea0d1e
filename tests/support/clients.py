import httpx2


def patient_client(url, headers=None):
    """It keeps no connection: uvicorn closes one after 5 idle seconds, also as a request is on its way."""
    limits = httpx2.Limits(max_keepalive_connections=0)
    return httpx2.Client(base_url=url, headers=headers, timeout=60, limits=limits, verify=False)
