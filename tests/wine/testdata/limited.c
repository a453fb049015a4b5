// Runs the rest of its command line as an ordinary program, since Wine 8 starts every one elevated.
#include <windows.h>

int main(void) {
	HANDLE elevated;
	TOKEN_LINKED_TOKEN ordinary;
	STARTUPINFOW start = {sizeof start, .dwFlags = STARTF_USESTDHANDLES, .hStdOutput = GetStdHandle(STD_OUTPUT_HANDLE), .hStdError = GetStdHandle(STD_ERROR_HANDLE)};
	PROCESS_INFORMATION child;
	DWORD status;
	if (!OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &elevated) || !GetTokenInformation(elevated, TokenLinkedToken, &ordinary, sizeof ordinary, &status) ||
		!CreateProcessAsUserW(ordinary.LinkedToken, NULL, wcschr(GetCommandLineW(), ' ') + 1, NULL, NULL, TRUE, 0, NULL, NULL, &start, &child))
		return 127;
	WaitForSingleObject(child.hProcess, INFINITE);
	GetExitCodeProcess(child.hProcess, &status);
	return status;
}
