#include "arrays/signature.h"

#include "base/arena.h"
#include "base/text.h"

static const char save_arrays[] = "Save its arrays with numpy.savez", save_table[] = "Save it as CSV";

static const sb_signature hdf5 = {"an HDF5 file", "hdf5"}, netcdf = {"a netCDF file", "netcdf"},
                          matlab = {"a MATLAB file", "matlab", .pads_shapes = true},
                          safetensors = {"a safetensors file", "safetensors"}, pytorch = {"a PyTorch file", "pytorch"};

#define AT(offset, magic) offset, magic, sizeof(magic) - 1
#define UNREAD(what, advice)                                                                                           \
    &(const sb_signature)                                                                                              \
    {                                                                                                                  \
        what, NULL, advice                                                                                             \
    }

static const struct {
    uint64_t offset;
    const char *magic;
    size_t size;
    const sb_signature *signature;
} magics[] = {
    {AT(124, "\0\1IM"), &matlab},
    {AT(124, "\1\0MI"), &matlab},
    {AT(124, "\0\2IM"), &matlab},
    {AT(0, "MATLAB 5.0 MAT"), &matlab},
    {AT(0, "MATLAB 7.3 MAT"), &matlab},
    {AT(0, "CDF\1"), &netcdf},
    {AT(0, "CDF\2"), &netcdf},
    {AT(0, "CDF\5"), &netcdf},
    {AT(4, "\0\0\0\0{\""), &safetensors},
    {AT(4, "\0\0\0\0{}"), &safetensors},
    {AT(0, "\x80\2\x8A\nl\xFC\x9C"), &pytorch},
    {AT(0, "\x1F\x8B\x08"), UNREAD("compressed twice with gzip", "Unpack it once")},
    {AT(0, "\3757zXZ"), UNREAD("compressed with xz", "Unpack it, or pass it as <(xzcat FILE)")},
    {AT(0, "\x28\xB5\x2F\xFD"), UNREAD("compressed with zstd", "Unpack it, or pass it as <(zstdcat FILE)")},
    {AT(4, "1AY&SY"), UNREAD("compressed with bzip2", "Unpack it, or pass it as <(bzcat FILE)")},
    {AT(0, "\4\"M\x18"), UNREAD("compressed with lz4", "Unpack it, or pass it as <(lz4cat FILE)")},
    {AT(257, "ustar"), UNREAD("a tar archive", "Unpack it")},
    {AT(0, "PAR1\x15"), UNREAD("a Parquet file", save_table)},
    {AT(0, "ARROW1"), UNREAD("an Arrow or Feather file", save_table)},
    {AT(0, "SQLite format"), UNREAD("an SQLite database", save_table)},
    {AT(0, "\xD0\xCF\x11\xE0"), UNREAD("an Excel workbook", save_table)},
    {AT(0, "X\n\0\0\0"), UNREAD("a file of R's", save_table)},
    {AT(3, "\nX\n\0\0"), UNREAD("a file of R's", save_table)},
    {AT(4, "\nX\n\0\0"), UNREAD("a file of R's", save_table)},
    {AT(0, "Octave-1-"), UNREAD("in Octave's own format", "Save it with save -v7")},
    {AT(0, "\16\3\23\1"), UNREAD("an HDF4 file", "Convert it with h4toh5")},
    {AT(0, "\x80\4\x95"), UNREAD("a Python pickle", save_arrays)},
    {AT(0, "\x80\5\x95"), UNREAD("a Python pickle", save_arrays)},
    {AT(2, "cnumpy"), UNREAD("a Python pickle", save_arrays)},
    {AT(0, "GGUF"), UNREAD("a GGUF file", save_arrays)},
    {AT(0, "SIMPLE  ="), UNREAD("a FITS file", save_arrays)},
    {AT(0, "GRIB\0"), UNREAD("a GRIB file", save_arrays)},
    {AT(344, "n+1\0"), UNREAD("a NIfTI file", save_arrays)},
    {AT(128, "DICM"), UNREAD("a DICOM file", save_arrays)},
    {AT(208, "MAP D"), UNREAD("an MRC file", save_arrays)},
    {AT(8, "WAVEfmt"), UNREAD("a WAV file", save_arrays)},
    {AT(0, "\x89PNG"), UNREAD("a PNG image", save_arrays)},
    {AT(0, "II*\0"), UNREAD("a TIFF image", save_arrays)},
    {AT(0, "MM\0*"), UNREAD("a TIFF image", save_arrays)},
    {AT(0, "v/1\1"), UNREAD("an OpenEXR image", save_arrays)},
};

static bool has_at(const char *bytes, uint64_t size, uint64_t offset, const char *magic, size_t length)
{
    return size >= offset + length && memcmp(bytes + offset, magic, length) == 0;
}

const sb_signature *sb_detect_signature(const char *path, const char *bytes, uint64_t size)
{
    enum { BLOCK = 512, HEADER = 20 };
    for (size_t i = 0; i < SB_COUNT(magics); i++)
        if (has_at(bytes, size, magics[i].offset, magics[i].magic, magics[i].size))
            return magics[i].signature;
    if (has_at(bytes, size, AT(0, "PK\3\4")))
        return memmem(bytes, size < BLOCK ? size : BLOCK, "/data.pkl", strlen("/data.pkl")) ? &pytorch : NULL;
    // A user's block, whose size is a power of two, may come first.
    for (uint64_t offset = 0; offset < size; offset = offset ? 2 * offset : BLOCK)
        if (has_at(bytes, size, AT(offset, "\x89HDF\r\n\x1A\n")))
            return &hdf5;
    // Version 4 of MATLAB's format has no signature, but begins with five small integers.
    return sb_ends_with(path, ".mat") && size > HEADER && memchr(bytes, 0, HEADER) ? &matlab : NULL;
}
