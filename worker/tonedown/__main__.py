from tonedown.app.main import main

main()
