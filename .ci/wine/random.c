/* Rust extensions load bcryptprimitives.dll for this function, and Wine 8 lacks it. */
#include <windows.h>

#include <ntsecapi.h>

BOOL WINAPI ProcessPrng(PBYTE bytes, SIZE_T size) { return RtlGenRandom(bytes, size); }
