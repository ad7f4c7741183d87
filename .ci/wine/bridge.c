/* A Windows program that has the Linux program of the same name do its work, through bridge.sh.
 * Linux programs cannot use Wine's pipes or variables, so these pass through files. */
#include <fcntl.h>
#include <io.h>
#include <stdio.h>
#include <wchar.h>
#include <windows.h>

static char stem[64];

static FILE *open_part(const char *part, const char *mode) {
    char path[96];
    sprintf(path, "Z:%s.%s", stem, part);
    return fopen(path, mode);
}

static void copy(FILE *from, FILE *to) {
    for (int byte; (byte = getc(from)) != EOF;) putc(byte, to);
    fclose(from);
    fclose(to);
}

static void write_words(const char *part, wchar_t **words) {
    static char utf8[1 << 17];
    FILE *file = open_part(part, "wb");
    for (; *words; words++)
        fwrite(utf8, 1, WideCharToMultiByte(CP_UTF8, 0, *words, -1, utf8, sizeof utf8, 0, 0), file);
    fclose(file);
}

int wmain(int count, wchar_t **words, wchar_t **variables) {
    LONG(WINAPI * spawn)(char **, int) =
        (void *)GetProcAddress(GetModuleHandleA("ntdll"), "__wine_unix_spawnvp");
    sprintf(stem, "/tmp/wine-bridge-%lu-%lu", GetCurrentProcessId(), GetTickCount());
    for (int stream = 0; stream < 3; stream++) _setmode(stream, _O_BINARY);
    words[0] = _wgetcwd(NULL, 0);
    write_words("words", words);
    write_words("variables", variables);
    copy(stdin, open_part("in", "wb"));
    int status = spawn((char *[]){SCRIPT, PROGRAM, stem, NULL}, TRUE);
    /* D: delete on closing. */
    copy(open_part("out", "rbD"), stdout);
    copy(open_part("err", "rbD"), stderr);
    return status;
}
