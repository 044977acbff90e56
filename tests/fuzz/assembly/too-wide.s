	vcvtpd2ps	(%rdi), %zmm0
