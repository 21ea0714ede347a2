/* Preloaded into a test's own sshd in place of PAM's checks, so that no account is involved.
 * It shows MOCK_PROMPT, appends the answer to MOCK_ANSWERS, and accepts MOCK_PASSWORD. */
#include <stdio.h>
#include <string.h>

enum { SUCCESS = 0, PROMPT_ECHO_OFF = 1, AUTH_ERR = 7 };

int pam_prompt(void *handle, int style, char **answer, const char *format, ...);

int pam_authenticate(void *handle, int flags) {
    char *answer = NULL;
    if (pam_prompt(handle, PROMPT_ECHO_OFF, &answer, "%s", MOCK_PROMPT) || !answer)
        return AUTH_ERR;
    FILE *answers = fopen(MOCK_ANSWERS, "a");
    fprintf(answers, "%s\n", answer);
    fclose(answers);
    return strcmp(answer, MOCK_PASSWORD) ? AUTH_ERR : SUCCESS;
}

int pam_acct_mgmt(void *handle, int flags) { return SUCCESS; }
int pam_setcred(void *handle, int flags) { return SUCCESS; }
int pam_open_session(void *handle, int flags) { return SUCCESS; }
int pam_close_session(void *handle, int flags) { return SUCCESS; }
