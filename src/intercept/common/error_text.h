// What CUDA says of the errors that the stand-ins can give, word for word, since programs print it.
#pragma once

// NULL for any other code.
const char *sb_error_text(int code);
