// Big integers and range checks: zk-email's verifier of one RSA signature.
pragma circom 2.1.6;

include "@zk-email/circuits/lib/rsa.circom";

component main {public [modulus]} = RSAVerifier65537(121, 17);
