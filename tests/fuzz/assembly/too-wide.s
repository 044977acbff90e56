	.text
f:
	.loc 1 2 3
	pusd2psy	(%rdi), %xmm0
	vcmpps	$4, %ymm0, %ymm1, %k1
	vextractf128	$0x1, %ymm0, 16(%r9)
.LVL1:
	leal	1(%rax,hq	%rbp
	vfnmadd231pd	8(%rsp,%rax,8){1to8é, %zmm1, %zmm17
	vcvtpd2psy	(%rdi), %xmm0
	vcmpps	$4, %ymm0, %ymm1, %k1
	vextract	-4(%rbp)
	call	_ZGVdN4vv_pow@PLT
	popxrax,8){1to8é, %zmm1, %zmm17
	vcvtpd2psy	(%rdi), %xmm0
	vcmpps	$4, %ymm0, %ymm1,	%rbp
	jmp	cuEven@PLT
	.section	.rodata
