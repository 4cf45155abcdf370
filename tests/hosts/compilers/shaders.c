/* Compiles and links shaders in Mesa, with no display, and prints each status and GL's error. With
 * an argument, it finds the two functions through eglGetProcAddress. */
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GLES2/gl2.h>
#include <stdio.h>

static PFNGLCOMPILESHADERPROC compile_shader;
static PFNGLLINKPROGRAMPROC link_program;

static GLuint make_shader(GLenum type, const char *source)
{
    GLuint shader = glCreateShader(type);
    GLint compiled;
    glShaderSource(shader, 1, &source, NULL);
    compile_shader(shader);
    glGetShaderiv(shader, GL_COMPILE_STATUS, &compiled);
    printf("shader %d, error %x\n", compiled, glGetError());
    return shader;
}

int main(int argc, char **argv)
{
    (void)argv;
    EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, NULL, NULL);
    eglInitialize(display, NULL, NULL);
    EGLContext context = eglCreateContext(display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT,
                                          (EGLint[]){EGL_CONTEXT_CLIENT_VERSION, 2, EGL_NONE});
    if (!eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, context)) {
        return 1;
    }
    compile_shader =
        argc > 1 ? (PFNGLCOMPILESHADERPROC)eglGetProcAddress("glCompileShader") : glCompileShader;
    link_program =
        argc > 1 ? (PFNGLLINKPROGRAMPROC)eglGetProcAddress("glLinkProgram") : glLinkProgram;

    const char *vertex = "void main() { gl_Position = vec4(0.0); }";
    GLuint program = glCreateProgram();
    glAttachShader(program,
                   make_shader(GL_FRAGMENT_SHADER, "void main() { gl_FragColor = vec4(1.0); }"));
    glAttachShader(program, make_shader(GL_VERTEX_SHADER, vertex));
    link_program(program);
    make_shader(GL_VERTEX_SHADER, vertex);
    make_shader(GL_FRAGMENT_SHADER, "nonsense");
    compile_shader(999);
    printf("error %x\n", glGetError());

    /* llvmpipe calls LLVM only when it first draws. */
    GLuint framebuffer;
    GLuint pixels;
    glGenFramebuffers(1, &framebuffer);
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    glGenRenderbuffers(1, &pixels);
    glBindRenderbuffer(GL_RENDERBUFFER, pixels);
    glRenderbufferStorage(GL_RENDERBUFFER, GL_RGBA4, 4, 4);
    glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, pixels);
    glUseProgram(program);
    glDrawArrays(GL_TRIANGLES, 0, 3);
    glFinish();
    return glGetError() != GL_NO_ERROR;
}
