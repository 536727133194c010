// zk-email's verifier of a signed e-mail, under a template that can be edited.
pragma circom 2.1.6;

include "@zk-email/circuits/email-verifier.circom";

template Email() {
    signal input header[640], headerLength, key[17], signature[17], hashIndex;
    signal input state[32], body[768], bodyLength;
    component verifier = EmailVerifier(640, 768, 121, 17, 0, 0, 0, 0);
    verifier.emailHeader <== header;
    verifier.emailHeaderLength <== headerLength;
    verifier.pubkey <== key;
    verifier.signature <== signature;
    verifier.bodyHashIndex <== hashIndex;
    verifier.precomputedSHA <== state;
    verifier.emailBody <== body;
    verifier.emailBodyLength <== bodyLength;
    signal output keyHash <== verifier.pubkeyHash;
}

component main = Email();
