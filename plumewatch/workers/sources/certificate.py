"""A self-signed certificate, so that FTPS works before anyone has supplied a better one."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from plumewatch.core.data_folder import private_file


def own_certificate(folder: Path, common_name: str = "Plumewatch") -> Path:
    """One PEM file, with its key. RSA, since old cameras know nothing else."""
    file = private_file(folder / "ftps.pem")
    if not file.stat().st_size:
        key, now = rsa.generate_private_key(65537, 2048), datetime.now(UTC)
        name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, common_name)])
        valid = now - timedelta(days=1), now + timedelta(days=3650)
        certificate = x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number(), *valid)
        pem = serialization.Encoding.PEM
        secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        file.write_bytes(secret + certificate.sign(key, hashes.SHA256()).public_bytes(pem))
    return file
